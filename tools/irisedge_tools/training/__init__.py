"""The networks, what each learns from, and the loop that trains them."""
