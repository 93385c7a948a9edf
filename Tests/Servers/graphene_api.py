"""A model and a stock graphene-django schema. Import this only once Django is set up."""

import graphene
from django.db import models
from django.urls import path
from graphene_django import DjangoObjectType
from graphene_django.views import GraphQLView


class Task(models.Model):
    id = models.IntegerField(primary_key=True)
    title = models.TextField()

    class Meta:
        app_label = "api"


class TaskType(DjangoObjectType):
    class Meta:
        model = Task
        fields = ("id", "title")


class Query(graphene.ObjectType):
    tasks = graphene.List(TaskType)
    task = graphene.Field(TaskType, id=graphene.Int(required=True))

    def resolve_tasks(self, info: object) -> list[Task]:
        return list(Task.objects.order_by("pk"))

    def resolve_task(self, info: object, id: int) -> Task | None:
        return Task.objects.filter(pk=id).first()


class Mutation(graphene.ObjectType):
    save_task = graphene.Field(TaskType, id=graphene.Int(required=True), title=graphene.String(required=True))
    delete_task = graphene.Boolean(id=graphene.Int(required=True))

    def resolve_save_task(self, info: object, id: int, title: str) -> Task:
        task = Task(id=id, title=title)
        task.clean_fields()
        task.save()
        return task

    def resolve_delete_task(self, info: object, id: int) -> bool:
        count, _ = Task.objects.filter(pk=id).delete()
        return count > 0


urlpatterns = [path("graphql", GraphQLView.as_view(schema=graphene.Schema(query=Query, mutation=Mutation)))]
