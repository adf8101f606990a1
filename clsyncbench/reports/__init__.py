"""Records as people read them: in a terminal, in Markdown, and as a static site."""
