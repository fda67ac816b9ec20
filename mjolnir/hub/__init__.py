"""The hub, which shows many daemons' sessions in one place and can make none of them act."""
