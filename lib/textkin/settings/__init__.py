"""Every option, declared once. Flags, config keys, keywords, help and validation derive from these."""
