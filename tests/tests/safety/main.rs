mod real_host;
