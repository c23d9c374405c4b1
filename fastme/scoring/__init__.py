"""From files of text to files of results, in constant memory."""
