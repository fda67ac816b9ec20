"""The `mj` command. `main` lists the commands, `commands` has them, and the rest serves those."""
