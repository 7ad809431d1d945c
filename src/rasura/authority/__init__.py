"""Who may do what: the keys that authenticate orders, and those that approve firmware."""
