# Takes the manifests of KubeDiag's script and function Operations as they are.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: operations.diagnosis.kubediag.org
  labels:
    app.kubernetes.io/managed-by: multipass-autoscaler
spec:
  group: diagnosis.kubediag.org
  scope: Cluster
  names: {kind: Operation, listKind: OperationList, plural: operations, singular: operation}
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Timeout, type: integer, jsonPath: .spec.processor.timeoutSeconds}
    - {name: Arguments, type: string, jsonPath: .spec.processor.scriptRunner.argKeys}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Code that is kept on every node, and runs there as root on request.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [processor]
            properties:
              processor:
                description: The code, as either a scriptRunner or a function.
                type: object
                x-kubernetes-validations:
                - rule: "!has(self.httpServer)"
                  message: httpServer is not supported, because no agent runs on the nodes; use a scriptRunner that calls curl
                - rule: has(self.httpServer) || has(self.scriptRunner) != has(self.function)
                  message: set exactly one of scriptRunner and function
                properties:
                  timeoutSeconds:
                    description: How long a run may take on one node.
                    type: integer
                    format: int32
                    default: 30
                    minimum: 1
                  scriptRunner:
                    description: A script.
                    type: object
                    required: [script]
                    properties:
                      script:
                        description: Runs in the interpreter of its shebang line, or else in /bin/sh.
                        type: string
                        minLength: 1
                      argKeys:
                        description: The keys of the context whose values become the arguments, in order.
                        type: array
                        items: {type: string, minLength: 1}
                      operationResultKey:
                        description: Also reports the output as the result operation.KEY.output.
                        type: string
                  function:
                    description: A Python function.
                    type: object
                    required: [codeSource, runtime]
                    properties:
                      runtime:
                        description: Python3 or python3.
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                        - rule: self in ['Python3', 'python3']
                          message: only Python3 and python3 are supported, because nothing is compiled on the nodes
                      codeSource:
                        description: Maps file names to their content.
                        type: object
                        maxProperties: 100
                        additionalProperties: {type: string}
                        x-kubernetes-validations:
                        - rule: self.all(name, name.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}$'))
                          message: keys must be plain file names of letters, digits, '_', '.' and '-', which start with neither '.' nor '-'
                        - rule: "'function.py' in self || 'handler.py' in self"
                          message: add function.py with handler(context), or handler.py with handle(event, context)
                  httpServer:
                    description: Not supported. It is listed so that it is refused with a reason.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              dependences:
                description: Has no effect, as in KubeDiag.
                type: array
                items: {type: string}
              storage:
                description: Has no effect, as in KubeDiag.
                type: object
                x-kubernetes-preserve-unknown-fields: true
