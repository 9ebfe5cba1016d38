terraform {
  required_providers {
    salar = { source = "localhost/salar/salar" }
  }
}

resource "salar_instance" "box" {
  name             = "released"
  image            = "busybox"
  project          = "default"
  wait_for_network = false
  config           = { "user.role" = "café" }
  limits           = { processes = "100" }

  device {
    name       = "spare"
    type       = "none"
    properties = {}
  }

  file {
    content     = "hello\n"
    target_file = "/etc/greeting"
    mode        = "0640"
  }
}

resource "salar_states" "inside" {
  on     = salar_instance.box.id
  root   = ".."
  mods   = ["main"]
  pillar = { site = { port = 80, share = 0.1, names = ["a", "b"] } }
}

resource "salar_highstate" "web" {
  address   = "http://127.0.0.1:45507"
  username  = "ann"
  password  = "open-sesame"
  backend   = "sharedsecret"
  minion_id = "web"
  triggers  = { release = "1" }
}
