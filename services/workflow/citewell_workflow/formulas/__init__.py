"""CEL expressions and Liquid templates."""
