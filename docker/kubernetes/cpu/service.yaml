apiVersion: v1
kind: Service
metadata:
  name: nookvox
spec:
  # ClusterIP is enough if Home Assistant runs in this cluster.
  type: LoadBalancer
  # Wyoming has no authentication, and the pods may see only a node's address.
  loadBalancerSourceRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]
  selector: { app.kubernetes.io/name: nookvox }
  ports:
    - { name: wyoming, port: 10300, targetPort: wyoming }
