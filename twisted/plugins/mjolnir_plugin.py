from twisted.application.service import ServiceMaker

mjolnir = ServiceMaker(
    "Mjolnir",
    "mjolnir.daemon.tap",
    "Run coding agents as durable sessions.",
    "mjolnir",
)
