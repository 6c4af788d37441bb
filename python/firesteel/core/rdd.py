from firesteel.rdd import RDD, Partitioner, PipelinedRDD, RDDBarrier, portable_hash

__all__ = ["RDD", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]
