apiVersion: 1
providers:
  - name: Millrace
    type: file
    options:
      path: /dashboards
