"""Small helpers that several rooms need, and that know nothing of curricula."""
