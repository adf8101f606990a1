"""What records say of this machine, in the same words on every system."""

import hmac
import platform

from clsyncbench.host.current import system


def architecture() -> str:
    return {"AMD64": "x86_64", "ARM64": "aarch64"}.get(platform.machine(), platform.machine())


def operating_system() -> str:
    return f"{platform.system()} {platform.version() if platform.system() == 'Windows' else platform.release()}"


def host_id() -> str:
    """Tells two hosts of one name apart. It is a keyed hash, as systemd asks of anything that publishes its id."""
    secret = system.machine_secret()
    return hmac.new(secret.encode(), b"clsyncbench", "sha256").hexdigest()[:6] if secret else ""
