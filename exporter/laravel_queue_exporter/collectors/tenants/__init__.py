"""Lists the databases or schemas of each entry that has tenants."""
