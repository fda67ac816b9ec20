"""What `mj` shows at a terminal: text, tables, progress, conversations and questions."""
