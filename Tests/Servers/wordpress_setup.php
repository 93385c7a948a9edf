<?php
// Installs WordPress in the folder `site`, and prints the application passwords of ada and bob as JSON.

$database = new mysqli('localhost', 'root', '', '', 0, getcwd() . '/mysql.sock');
$database->query('CREATE DATABASE wordpress CHARACTER SET utf8mb4');

// WordPress lets a site replace this function. Its own would send mail.
function wp_new_blog_notification()
{
}

define('WP_INSTALLING', true);
require 'site/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

$ada = wp_install('Boat', 'ada', 'ada@example.com', false, '', wp_generate_password())['user_id'];
$bob = wp_insert_user([
    'user_login' => 'bob',
    'user_email' => 'bob@example.com',
    'user_pass' => wp_generate_password(),
    'role' => 'editor',
]);
update_option('timezone_string', 'America/New_York');
$wp_rewrite->set_permalink_structure('/%postname%/');
// The rules are made again by the first request, when the REST API has added its own.
delete_option('rewrite_rules');

$passwords = [];
foreach (['ada' => $ada, 'bob' => $bob] as $name => $id) {
    $passwords[$name] = WP_Application_Passwords::create_new_application_password($id, ['name' => 'Tests'])[0];
}
echo json_encode($passwords);
