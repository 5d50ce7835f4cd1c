"""What an answer says that states nothing about the world, and so is not checked."""
