include:
  - .nginx

# The folder is the volume, which all the servers share.
/srv/www/index.html:
  file.managed:
    - contents: Welcome to the shop

/etc/nginx/sites-available/default:
  file.managed:
    - contents: |
        server {
            listen 80 default_server;
            root /srv/www;
            add_header Served-By {{ grains.id }};
        }
    - require:
      - pkg: nginx-light
    - watch_in:
      - service: nginx
