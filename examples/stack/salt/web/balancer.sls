include:
  - .nginx

/etc/nginx/sites-available/default:
  file.managed:
    - contents: |
        upstream web {
            zone web 64k;
        {%- for name, address in pillar.addresses | dictsort %}
            server {{ address }};  # {{ name }}
        {%- endfor %}
        }
        server {
            listen 80 default_server;
            location / { proxy_pass http://web; }
        }
    - require:
      - pkg: nginx-light
    - watch_in:
      - service: nginx
