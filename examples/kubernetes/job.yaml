apiVersion: v1
kind: ConfigMap
metadata:
  name: firesteel-job
data:
  job.py: |
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    spark.range(1_000_000).selectExpr("id % 3 AS rest").groupBy("rest").count().orderBy("rest").show()
    print("squares:", spark.sparkContext.parallelize(range(100), 4).map(lambda n: n * n).sum())
---
apiVersion: batch/v1
kind: Job
metadata:
  name: firesteel-job
spec:
  # A script's effects must not happen twice.
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firesteel
        app.kubernetes.io/component: driver
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: driver
          image: firesteel:0.1.0
          command:
            - firesteel-submit
            - --master=firesteel://firesteel-scheduler:7077
            - --conf=spark.driver.host=$(POD_IP)
            - --conf=spark.driver.port=7079
            - --conf=spark.firesteel.memory=512m
            - /job/job.py
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: FIRESTEEL_CERTIFICATES
              value: /certificates
          ports:
            - {name: cluster, containerPort: 7079}
          resources:
            requests: {cpu: 1, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certificates, mountPath: /certificates, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            - {name: job, mountPath: /job, readOnly: true}
      volumes:
        - name: certificates
          secret: {secretName: firesteel-certificates, defaultMode: 0440}
        - name: scratch
          emptyDir: {sizeLimit: 10Gi}
        - name: job
          configMap: {name: firesteel-job}
