# The fields of Calico's HostEndpoint, and the rules that Calico applies to them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hostendpoints.GROUP
spec:
  group: GROUP
  scope: Cluster
  names: {kind: HostEndpoint, plural: hostendpoints}
  versions:
  - name: VERSION
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [node]
            anyOf:
            - required: [interfaceName]
            - required: [expectedIPs]
            properties:
              node: {type: string, minLength: 1}
              interfaceName: {type: string, pattern: '^(\*|[a-zA-Z0-9_.-]{1,15})$'}
              expectedIPs: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string}}
              profiles: {type: array, items: {type: string}}
              ports:
                type: array
                items:
                  type: object
                  required: [name, protocol, port]
                  properties:
                    name: {type: string}
                    protocol: {x-kubernetes-int-or-string: true}
                    port: {type: integer, minimum: 1, maximum: 65535}
