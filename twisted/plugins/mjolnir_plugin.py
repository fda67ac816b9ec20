from twisted.application.service import ServiceMaker

mjolnir = ServiceMaker(
    "Mjolnir",
    "mjolnir.daemon.tap",
    "Run coding agents as durable sessions.",
    "mjolnir",
)

hub = ServiceMaker(
    "Mjolnir hub",
    "mjolnir.daemon.hub_tap",
    "Show many machines' coding agents in one place.",
    "mjolnir-hub",
)
