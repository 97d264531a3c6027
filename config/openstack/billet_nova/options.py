"""The `[billet]` section of nova.conf. SIGHUP reloads the mutable options."""

from nova.conf import CONF
from oslo_config import cfg

OPTIONS = [
    cfg.StrOpt("mode", default="shadow", choices=["off", "shadow", "decide"], mutable=True),
    cfg.ListOpt("url", default=[], mutable=True, help="Each daemon of a group. With none, billet is off."),
    # Not the token itself: oslo.config logs each value that SIGHUP changes, even a secret one.
    cfg.StrOpt("token_file", mutable=True, help="Holds a token with the role `nova`."),
    cfg.StrOpt("cafile", mutable=True, help="For a daemon whose certificate is from a private CA."),
    cfg.FloatOpt("timeout", default=1.0, min=0.001, mutable=True, help="Seconds to wait for a decision."),
    cfg.IntOpt("hold_time", default=300, min=1, mutable=True, help="Seconds for the mirror to see a boot."),
    cfg.IntOpt("report_interval", default=300, min=1, help="Seconds between descriptions of the hosts."),
]

CONF.register_opts(OPTIONS, group="billet")
BILLET = CONF.billet


def current_mode() -> str:
    return str(BILLET.mode) if BILLET.url else "off"
