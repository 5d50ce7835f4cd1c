"""What each kind of step and each type of node does. It knows nothing of Temporal."""
