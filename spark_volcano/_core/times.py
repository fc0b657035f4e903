"""Moments, in seconds since 1970, as Kubernetes and as people write them."""

from datetime import datetime, timezone


def format_time(seconds: float, precision: str = "milliseconds") -> str:
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def parse_optional_time(text: str | None) -> float | None:
    return parse_time(text) if text else None


def describe_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
