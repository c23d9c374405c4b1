"""From files to Arrow tables, and from those to texts and labels."""
