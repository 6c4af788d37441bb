apiVersion: v1
kind: Service
metadata:
  name: firesteel-scheduler
spec:
  selector:
    app.kubernetes.io/name: firesteel
    app.kubernetes.io/component: scheduler
  ports:
    - {name: cluster, port: 7077, targetPort: cluster}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firesteel-scheduler
spec:
  # Its state is in memory, so there must never be two.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: firesteel
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firesteel
        app.kubernetes.io/component: scheduler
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
        - name: scheduler
          image: firesteel:0.1.0
          command:
            - firesteel
            - scheduler
            - --host=$(POD_IP)
            - --port=7077
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: FIRESTEEL_CERTIFICATES
              value: /certificates
          ports:
            - {name: cluster, containerPort: 7077}
          readinessProbe:
            tcpSocket: {port: cluster}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: cluster}
            initialDelaySeconds: 20
            periodSeconds: 20
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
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
          emptyDir: {sizeLimit: 64Mi}
