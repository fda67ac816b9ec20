"""An ACP adapter for Pi, which has only a protocol of its own."""
