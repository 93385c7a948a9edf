"""Notes and their folders in djangorestframework-jsonapi, written as its manual writes an API."""

from django.db import models
from rest_framework.routers import DefaultRouter
from rest_framework_json_api import serializers, views


class Folder(models.Model):
    name = models.CharField(max_length=200)

    class Meta:
        app_label = "notes"
        ordering = ["id"]

    class JSONAPIMeta:
        resource_name = "folders"


class Note(models.Model):
    title = models.CharField(max_length=200)
    team = models.CharField(max_length=200, null=True, blank=True)
    done = models.BooleanField(default=False)
    folder = models.ForeignKey(Folder, null=True, blank=True, on_delete=models.SET_NULL)

    class Meta:
        app_label = "notes"
        ordering = ["id"]

    class JSONAPIMeta:
        resource_name = "notes"


class FolderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Folder
        fields = ["id", "name"]


class NoteSerializer(serializers.ModelSerializer):
    included_serializers = {"folder": FolderSerializer}

    class Meta:
        model = Note
        fields = ["id", "title", "team", "done", "folder"]


class FolderViewSet(views.ModelViewSet):
    queryset = Folder.objects.all()
    serializer_class = FolderSerializer


class NoteViewSet(views.ModelViewSet):
    queryset = Note.objects.all()
    serializer_class = NoteSerializer
    filterset_fields = {"team": ("exact", "in")}


router = DefaultRouter(trailing_slash=False)
router.register("folders", FolderViewSet)
router.register("notes", NoteViewSet)
urlpatterns = router.urls
