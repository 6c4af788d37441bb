from firesteel.status import SparkJobInfo, SparkStageInfo, StatusTracker

__all__ = ["SparkJobInfo", "SparkStageInfo", "StatusTracker"]
