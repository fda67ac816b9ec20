"""Many sessions under random faults, and a checker of the records that they leave."""
