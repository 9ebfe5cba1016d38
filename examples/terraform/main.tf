# A master and a minion, each in a new instance, and the minion's highstate. See docs/terraform.md.

terraform {
  required_providers {
    salar = { source = "localhost/salar/salar" }
  }
}

variable "password" {
  description = "Becomes the password of the master's HTTP API."
  type        = string
  sensitive   = true
}

variable "server" {
  description = "incus or lxd"
  default     = "incus"
}

variable "image" {
  description = "Any image with systemd."
  default     = "images:debian/12"
}

variable "binary" {
  description = "The salar that the instances get."
  default     = "/usr/local/bin/salar"
}

variable "prefix" {
  description = "What the instances' names start with."
  default     = "demo"
}

variable "port" {
  description = "Where the API is on this machine's loopback."
  default     = 8000
}

provider "salar" {
  server = var.server
}

locals {
  tree = { for name in fileset("${path.module}/salt", "**") : name => file("${path.module}/salt/${name}") }
}

resource "salar_instance" "master" {
  name  = "${var.prefix}-master"
  image = var.image

  file {
    source      = var.binary
    target_file = "/usr/local/bin/salar"
  }

  dynamic "file" {
    for_each = local.tree
    content {
      content            = file.value
      target_file        = "/srv/salt/${file.key}"
      mode               = "0644"
      create_directories = true
    }
  }

  # The API is on loopback at both ends, so it can do without TLS.
  device {
    name       = "api"
    type       = "proxy"
    properties = { listen = "tcp:127.0.0.1:${var.port}", connect = "tcp:127.0.0.1:8000" }
  }
}

resource "salar_instance" "web" {
  name   = "${var.prefix}-web"
  image  = var.image
  limits = { memory = "1GiB" }

  file {
    source      = var.binary
    target_file = "/usr/local/bin/salar"
  }
}

# These two need no master: they write each daemon's configuration, and start it.
resource "salar_states" "master" {
  on   = salar_instance.master.id
  root = "${path.module}/bootstrap"
  mods = ["daemon"]
  pillar = {
    role = "master"
    settings = {
      # Fit for a private bridge only.
      auto_accept           = true
      rest_cherrypy         = { host = "127.0.0.1", port = 8000, disable_ssl = true }
      netapi_enable_clients = ["local"]
      sharedsecret          = var.password
      external_auth         = { sharedsecret = { terraform = ["grains.items", "state.highstate"] } }
    }
  }
}

resource "salar_states" "minion" {
  on   = salar_instance.web.id
  root = "${path.module}/bootstrap"
  mods = ["daemon"]
  pillar = {
    role     = "minion"
    settings = { id = salar_instance.web.name, master = salar_instance.master.ip_address }
  }

  depends_on = [salar_states.master]
}

resource "salar_highstate" "web" {
  address       = "http://127.0.0.1:${var.port}"
  username      = "terraform"
  password      = var.password
  backend       = "sharedsecret"
  minion_id     = salar_instance.web.name
  interval_secs = 1
  triggers      = { tree = sha256(jsonencode(local.tree)) }

  depends_on = [salar_states.minion]
}

output "web_address" {
  value = salar_instance.web.ip_address
}
