"""Nova's scheduler, with billet to choose the hosts. See docs/reference/nova.md."""
