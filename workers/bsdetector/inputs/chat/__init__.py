"""Every provider's messages, replies and tools, in the form that Chat Completions takes."""
