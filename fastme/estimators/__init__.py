"""The scikit-learn face of `fastme.models`. No arithmetic lives here."""
