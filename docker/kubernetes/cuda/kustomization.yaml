# One NVIDIA GPU for each replica. The cluster needs NVIDIA's device plugin, and its runtime class.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
images:
  - { name: localhost/nookvox, newTag: cuda }
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: nookvox
      spec:
        template:
          spec:
            runtimeClassName: nvidia
            containers:
              - name: nookvox
                resources:
                  limits: { nvidia.com/gpu: "1", memory: 6Gi }
