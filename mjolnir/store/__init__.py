"""All SQL: numbered migrations, one writer thread and a module for each subject."""
