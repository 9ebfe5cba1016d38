## http.query
http://localhost:8080/health:
  http.query:
    - status: 200

## http.wait_for_successful_query
http://localhost:8080/health:
  http.wait_for_successful_query:
    - status: 200
    - wait_for: 60
    - request_interval: 2
