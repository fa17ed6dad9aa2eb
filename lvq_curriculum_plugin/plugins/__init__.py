"""Finding plugins, holding them to their contract, and attaching to toolkits."""
