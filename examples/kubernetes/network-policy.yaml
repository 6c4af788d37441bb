# Only the cluster's own pods reach its ports. Outgoing traffic stays open, for storage and databases.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: firesteel
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: firesteel
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: firesteel
      ports:
        - {port: 7077} # The scheduler
        - {port: 7078} # Executors' shuffles
        - {port: 7079} # Drivers
