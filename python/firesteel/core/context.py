from firesteel.context import SparkContext

__all__ = ["SparkContext"]
