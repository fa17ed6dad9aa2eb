"""All that a fit decides before its first step."""
