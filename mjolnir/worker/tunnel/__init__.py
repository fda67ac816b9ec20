"""What a person reaches through a tunnel: ports and the terminal. It is imported on first use."""
