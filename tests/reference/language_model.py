"""The twin of fastme/generative/language_model.py and its kernel: the textbook recursion."""

from collections import Counter, defaultdict
from math import log

BOS, EOS = object(), object()


class LanguageModel:
    def __init__(self, own, everything, order, kneser_ney):
        """From the token lists of one class and of all classes."""
        self.order, self.kneser_ney = order, kneser_ney
        self.unigrams = Counter(word for text in everything if text for word in [*text, EOS])
        counts = Counter()
        for text in filter(None, own):
            words = (BOS, *text, EOS)
            for end in range(2, len(words) + 1):
                counts.update(words[end - n : end] for n in range(1, min(order, end) + 1))
        contexts = Counter(gram[1:] for gram in counts)
        self.followers = defaultdict(dict)
        for gram, count in counts.items():
            continued = kneser_ney and len(gram) < order and gram[0] is not BOS
            self.followers[gram[:-1]][gram[-1]] = contexts[gram] if continued else count

    def probability(self, word, history):
        if history:
            lower = self.probability(word, history[1:])
        else:
            lower = (self.unigrams[word] + 1) / (self.unigrams.total() + len(self.unigrams) + 1)
        seen = self.followers.get(history)
        if not seen:
            return lower
        count, total = seen.get(word, 0), sum(seen.values())
        if self.kneser_ney:
            return (max(count - 0.75, 0) + 0.75 * len(seen) * lower) / total
        return (count + len(seen) * lower) / (total + len(seen))

    def score(self, text):
        words = (BOS, *text, EOS) if text else ()
        return sum(
            log(self.probability(words[i], words[max(0, i + 1 - self.order) : i]))
            for i in range(1, len(words))
            if words[i] in self.unigrams or words[i] is EOS
        )
