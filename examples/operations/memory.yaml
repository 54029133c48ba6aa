# How much memory is left, and which processes hold the rest?
#   multipass-autoscaler operation run memory top=5
apiVersion: diagnosis.kubediag.org/v1
kind: Operation
metadata:
  name: memory
spec:
  processor:
    function:
      runtime: Python3
      codeSource:
        function.py: |
          import procfs

          def handler(context: dict[str, str]) -> dict[str, str]:
              memory = procfs.fields("/proc/meminfo")
              largest = sorted(procfs.resident_sizes(), reverse=True)[: int(context.get("top", "3"))]
              return {
                  "available": f"{procfs.mib(memory['MemAvailable'])} of {procfs.mib(memory['MemTotal'])} MiB",
                  "largest": ", ".join(f"{name} {size} MiB" for size, name in largest),
              }
        procfs.py: |
          from collections.abc import Iterator
          from glob import glob

          def fields(path: str) -> dict[str, str]:
              with open(path, errors="replace") as lines:
                  return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}

          def mib(size: str) -> int:
              return int(size.removesuffix(" kB")) // 1024

          def resident_sizes() -> Iterator[tuple[int, str]]:
              for path in glob("/proc/[0-9]*/status"):
                  try:
                      status = fields(path)
                  except OSError:  # The process has ended.
                      continue
                  yield mib(status.get("VmRSS", "0")), status["Name"]
