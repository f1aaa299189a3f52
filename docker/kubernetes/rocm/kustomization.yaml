# One AMD GPU for each replica. The cluster needs AMD's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
images:
  - { name: localhost/nookvox, newTag: rocm }
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: nookvox
      spec:
        template:
          spec:
            securityContext:
              # Replace it with what `stat --format %g /dev/kfd` prints on the nodes.
              supplementalGroups: [992]
            containers:
              - name: nookvox
                resources:
                  limits: { amd.com/gpu: "1", memory: 6Gi }
