from firesteel.broadcast import Broadcast

__all__ = ["Broadcast"]
