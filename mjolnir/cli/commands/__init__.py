"""The commands of `mj`. `mjolnir.cli.main.SECTIONS` says which module has which."""
