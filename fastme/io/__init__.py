"""Files in and out. Every format is read into, and written from, Arrow tables."""
