apiVersion: apps/v1
kind: Deployment
metadata:
  name: firesteel-executor
spec:
  replicas: 2
  # Members of different builds refuse each other, so an update replaces them all.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: firesteel
      app.kubernetes.io/component: executor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firesteel
        app.kubernetes.io/component: executor
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executor
          image: firesteel:0.1.0
          command:
            - firesteel
            - executor
            - firesteel://firesteel-scheduler:7077
            - --host=$(POD_IP)
            - --port=7078
            - --cores=2
            # Half of the limit. The rest is left for Python functions.
            - --memory=1g
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: FIRESTEEL_CERTIFICATES
              value: /certificates
          ports:
            - {name: cluster, containerPort: 7078}
          readinessProbe:
            tcpSocket: {port: cluster}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: cluster}
            initialDelaySeconds: 20
            periodSeconds: 20
          resources:
            requests: {cpu: 2, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certificates, mountPath: /certificates, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: certificates
          secret: {secretName: firesteel-certificates, defaultMode: 0440}
        - name: scratch
          emptyDir: {sizeLimit: 20Gi}
