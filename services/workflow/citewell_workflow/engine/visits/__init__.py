"""What the types of node are built from."""
